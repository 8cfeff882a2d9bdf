"""A second implementation of the five contracts, which shares nothing with the C++ one."""
