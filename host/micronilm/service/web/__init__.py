"""The pages: the set-up; and what is on now, the owner's word and the report."""
