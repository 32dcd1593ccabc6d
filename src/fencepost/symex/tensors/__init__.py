"""PyTorch's tensors in a symbolic run: the entry's arguments, and what each access asks of them."""
