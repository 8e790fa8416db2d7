"""Finds appliances in the mains alone, online and in fixed memory.

A reading flows through `steps` (sized edges), `pairing` and `pulses` (a rise with its fall), `signatures` (like
pulses) and `slots` (signatures that are shown as finds). `observer` joins them, and `learner` adds the books.
`finds`, `portrait`, `names` and `saved` serve people and files, and may allocate.
"""
