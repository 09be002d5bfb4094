"""Not asking twice. All of it is in memory only.

shelf.py       recent answers, bounded in age, number and size
sharing.py     identical calls in flight share one route
loop_guard.py  refuses a caller who keeps repeating one call
"""
