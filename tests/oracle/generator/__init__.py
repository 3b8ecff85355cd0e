"""Random kernels that are well defined, free of races, and always end.

The generator is one object, built in layers that each add one kind of thing:
state, places, expressions, statements, control flow, collective code, whole kernels.
"""
