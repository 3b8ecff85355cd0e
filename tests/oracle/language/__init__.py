"""A subset of OpenCL C 1.2, as trees that print themselves and run themselves."""
