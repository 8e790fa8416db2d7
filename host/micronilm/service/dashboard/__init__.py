"""The tally in Home Assistant's statistics, and in its Energy dashboard. It needs no broker.

sums        one part's hours, as a statistic
devices     which of them the dashboard lists, beside the owner's own
keeper      keeps both up to date, or takes them away
"""
