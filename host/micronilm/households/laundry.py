"""Washing machines, and the dryers that follow them."""

from micronilm.households.dice import Floats
from micronilm.households.household import Household
from micronilm.households.shapes import Programme, Stages, cycling, ramp, wobbling


def wash_days(home: Household) -> list[float]:
    """The minutes at which loads are started. Some come straight after another."""
    rated, dice = home.ratings, home.dice
    starts = home.moments(rated.spread(0.2, 1.1), (8, 9.5, 11, 14, 18, 20), 1.5)
    return sorted(starts + [start + dice.uniform(70, 200) for start in starts if dice.chance(0.3)])


def washing_machine(home: Household, starts: list[float]) -> Floats:
    if home.american:
        programme = _top_loader(home) if home.ratings.chance(0.55) else _front_loader(home, heats=0.08)
    else:
        programme = home.measured("washing_machine") or _front_loader(home, heats=0.93)
    return home.uses(programme, starts, home.ratings.sometimes(0.4, 0.5, 3))


def _front_loader(home: Household, heats: float) -> Programme:
    rated, dice = home.ratings, home.dice
    heater_w = rated.uniform(800, 1200) if home.american else rated.triangular(1500, 2400, 2000)
    drum_w, spin_w, turn_minutes = rated.spread(70, 300), rated.uniform(250, 650), rated.spread(0.15, 0.5)
    heat_minutes, wash_minutes, reheats = rated.spread(6, 22), rated.spread(12, 60), rated.choice((0, 0, 0.5, 1, 3))
    turning_share = rated.uniform(0.45, 0.85)

    def tumbling(minutes: float, also_w: float = 0) -> Stages:
        on, off = (turn_minutes * turning_share, drum_w), (turn_minutes * (1 - turning_share), 8)
        strength = dice.about(1, 0.15)
        return [
            (length, also_w + dice.about(watts * strength, 0.18))
            for length, watts in cycling(dice, minutes, on, off, 0.1)
        ]

    def spinning(minutes: float, watts: float) -> Stages:
        rising = ramp(0.6 * minutes, 0.35 * watts, watts)
        return [(dice.uniform(0.5, 1.5), 35), *rising, *wobbling(dice, 0.4 * minutes, 0.9 * watts, 0.08, 0.4), (1, 15)]

    def wash() -> Stages:
        stages = [(dice.uniform(0.5, 2), 12), *tumbling(dice.spread(1.5, 10))]
        if dice.chance(heats):
            stages += tumbling(dice.about(heat_minutes, 0.35), heater_w)
            for _ in range(int(reheats * 2 * dice.random() + 0.5)):
                stages += tumbling(dice.spread(1.5, 10)) + tumbling(dice.spread(0.6, 4), heater_w)
        stages += tumbling(dice.about(wash_minutes, 0.35))
        for _ in range(dice.randint(2, 3)):
            stages += spinning(dice.uniform(1.5, 4), 0.65 * spin_w) + tumbling(dice.uniform(4, 10))
        return stages + spinning(dice.uniform(4, 12), dice.about(spin_w, 0.1)) + tumbling(1)

    return wash


def _top_loader(home: Household) -> Programme:
    rated, dice = home.ratings, home.dice
    motor_w, fill_minutes = rated.uniform(300, 700), rated.uniform(2.5, 6)

    def wash() -> Stages:
        stages: Stages = []
        for minutes in (dice.uniform(8, 16), dice.uniform(2, 5)):
            stages += [(fill_minutes, 12), *wobbling(dice, minutes, dice.about(motor_w, 0.08), 0.05, 0.3), (0.3, 5)]
            stages += [
                (2, 0.75 * motor_w),
                *ramp(1.5, 1.25 * motor_w, 0.8 * motor_w),
                (dice.uniform(1, 6), 0.75 * motor_w),
            ]
        return stages

    return wash


def dryer(home: Household, washes: list[float]) -> Floats:
    rated, dice = home.ratings, home.dice
    if home.american:
        programme = _tumble_dryer(home, rated.uniform(4300, 5700) if rated.chance(0.8) else 0)
    elif rated.chance(0.25):
        programme = _heat_pump_dryer(home)
    else:
        programme = home.measured("dryer") or _tumble_dryer(home, rated.uniform(1600, 2700))
    share = rated.uniform(0.7, 1) if home.american else rated.uniform(0.3, 0.9)
    after_minutes = (40, 130) if home.american else (75, 240)
    return home.uses(programme, sorted(start + dice.spread(*after_minutes) for start in washes if dice.chance(share)))


def _tumble_dryer(home: Household, heater_w: float) -> Programme:
    """With no heater it burns gas, and only its igniter shows."""
    rated, dice = home.ratings, home.dice
    motor_w = rated.uniform(200, 330) if home.american else rated.uniform(120, 260)
    low_w = motor_w + (heater_w * rated.uniform(0.35, 0.6) if not home.american and rated.chance(0.35) else 0)
    cycle_minutes, reversing_minutes = rated.spread(1.8, 9), 0 if home.american else rated.sometimes(0.5, 1.5, 6)
    drying_minutes, steady_share = rated.uniform(35, 60 if home.american else 95), rated.uniform(0.1, 0.9)

    def dry() -> Stages:
        minutes, high_w = dice.about(drying_minutes, 0.3), motor_w + dice.about(heater_w, 0.01)
        if not heater_w:
            return cycling(dice, minutes, (0.6, motor_w + 400), (cycle_minutes, motor_w), 0.2)
        steady = minutes * min(1, dice.about(steady_share, 0.3))
        stages = [(steady, high_w)]
        if reversing_minutes:
            stages = cycling(dice, steady, (reversing_minutes, high_w), (0.25, 10), 0.02)
        for duty in (dice.uniform(0.5, 0.8), dice.uniform(0.3, 0.55)):
            on, off = (cycle_minutes * duty, high_w), (cycle_minutes * (1 - duty), low_w)
            stages += cycling(dice, (minutes - steady) / 2, on, off, 0.12)
        return [
            *stages,
            (dice.uniform(3, 12), motor_w),
            *cycling(dice, dice.sometimes(0.3, 15, 70), (0.2, motor_w), (3, 3), 0),
        ]

    return dry


def _heat_pump_dryer(home: Household) -> Programme:
    rated, dice = home.ratings, home.dice
    watts, usual_minutes = rated.uniform(480, 950), rated.uniform(80, 170)

    def dry() -> Stages:
        minutes = dice.about(usual_minutes, 0.25)
        return [*ramp(0.35 * minutes, 0.6 * watts, watts), *wobbling(dice, 0.65 * minutes, watts, 0.03, 1.5), (5, 130)]

    return dry
