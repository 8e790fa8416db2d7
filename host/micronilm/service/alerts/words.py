"""An alert as a sentence, with the name that its appliance has now."""

from micronilm.home.appliances import Appliance, Home
from micronilm.service.told import BASE_LOAD, Alert
from micronilm.wording import label


def appliance_in(alert: Alert, home: Home) -> Appliance | None:
    one = home.having(account=alert.account)
    return one and home.whole(one)


def sentence(alert: Alert, home: Home) -> str:
    if whole := appliance_in(alert, home):
        return f"{label(whole.label)} {alert.words}"
    return f"{'The load that is always on' if alert.alert == BASE_LOAD else 'Something'} {alert.words}"
