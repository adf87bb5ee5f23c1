"""How state is laid out and how kernels are compiled. Nothing here knows any statistics."""
