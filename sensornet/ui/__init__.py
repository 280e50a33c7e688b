"""Draws a `Status` or an `Outcome`, and knows no engine.

Users' words reach rich only as `Text`, and matplotlib only with maths off, so they stay text.
"""
