"""The one table, `time,mains,<flows>,<appliances>`: its units, its spans of time, and its files."""
