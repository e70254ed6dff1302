"""Times declops beside PyTorch, JAX, CuPy and NumPy. Run `python -m bench --help`."""
