"""Avoids asking a provider twice. All of it is in memory only.

ttl_cache.py      recent answers, bounded in age, number and size
single_flight.py  identical calls in flight share one route
loop_guard.py     refuses a caller who keeps repeating one call
"""
