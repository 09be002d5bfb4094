"""Money: exact amounts, budgets, what an attempt costs, and paying for it."""
