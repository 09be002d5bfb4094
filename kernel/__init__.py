"""Orders the chain, owns the deadline, keeps the books and supervises the workers.

One call, in reading order:

core.py      the entrance: cache, loop guard, reload
routing.py   the loop that follows the chain, as `chain` orders it and `steps` advises
trial.py     one provider's try, with its `payment`, its `screening` and its `checkup`
"""
