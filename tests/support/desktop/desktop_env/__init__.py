"""A stand-in for OSWorld's package, with a toy desktop in place of a virtual machine."""
