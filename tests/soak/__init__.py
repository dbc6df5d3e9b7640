"""`make soak`: judderd under long, mixed use."""
