"""Orders the chain, owns the deadline, keeps the books and supervises the workers."""
