"""The inspector: a Textual client of the admin API.

Text is translated when a widget is made, since the screen is made anew when the language changes. Write
`tr(...)` inside a function, and `msg(...)` in a constant, which `safe.plain` and its kin translate.
"""
