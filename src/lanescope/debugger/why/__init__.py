"""`why`: from a value to the statement that wrote it, to that statement's operands, and on.

Events say who wrote a place. What a statement read comes from its text, since private reads leave
no events, and from the loads that it made.
"""

from lanescope.debugger.why.inquiry import Inquiry
from lanescope.debugger.why.origin import Origin, origin_of

__all__ = ["Inquiry", "Origin", "origin_of"]
