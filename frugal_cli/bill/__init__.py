"""The bill that `frugal stats` shows.

figures.py    the sums, the baselines and the savings
tables.py     those figures in words, the same for the terminal and the page
terminal.py   the text report
page.py       the HTML report, styled by page.css
data.py       JSON and CSV
"""
