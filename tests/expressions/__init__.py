"""Tests of the expression language, on the host and against the device."""
