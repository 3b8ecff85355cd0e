"""A record-and-replay debugger for GPU kernels, on the real device."""
