"""What the owner is told of the sampler's troubles."""

from nilmcore.measuring.wattmeter import CLIPPED, NO_VOLTAGE, STUCK, UNREADABLE


def advice(faults: int, exporting: bool, calibration_damaged: bool, clipped_s: int) -> str:
    if faults & UNREADABLE:
        return "the ADC does not answer: if that lasts, the chip may lack its calibration fuses"
    if faults & STUCK:
        return "an input is stuck: check its plug and its bias"
    if faults & CLIPPED:
        return "an input is clipping: check its bias"
    if faults & NO_VOLTAGE:
        return "the voltage is far from nominal: check the AC adapter"
    if faults:
        return "the reading is impossible: check the clamps, then run calibrate"
    if exporting:
        return "exporting with no solar clamp: fit one, or run calibrate to turn a reversed clamp round"
    if calibration_damaged:
        return "the calibration is damaged: run calibrate"
    if clipped_s:
        return (
            f"the load has been past the clamp's range for {clipped_s} s in all, so totals are low: "
            "fit a smaller burden resistor, then run calibrate"
        )
    return ""
