"""The main loop. Once a second it measures, ticks the metering and reports; between times it listens."""

import gc
import sys
from array import array

from meter.console.commands import answer
from meter.heap import drop_overlays, free_heaps
from meter.history import ONE_READING, RECORD_S, STEP_S, STEPS, append
from nilmcore.edges import EDGE_READINGS, detect_edge, new_detector, new_median, running_median

if sys.implementation.name != "micropython":
    from collections.abc import Callable
    from typing import Any

    from meter.clock import Clock
    from meter.serial import Serial
    from metering.books import Metering
    from nilmcore._host import const

_POLL_MS = const(100)
_WATCHDOG_MS = const(60000)
_WATCHDOG_AFTER_S = const(30)  # it cannot be stopped, so this leaves time to get in with mpremote
_LEAST_RADIO_BYTES = const(8000)  # with less of the system heap, a radio cannot hold a few packets
_MEDIAN_S = const(5)  # drops an inrush of up to two seconds
_SLOPE_W = const(15)


class Loop:
    def __init__(
        self,
        clock: "Clock",
        serial: "Serial",
        sampler: "Any",
        metering: "Metering",
        transports: "list[Any]",
        event_w: int,
    ) -> None:
        """`sampler` is None when the settings give no way to measure."""
        self.clock = clock
        self.serial = serial
        self.sampler = sampler
        self.metering = metering
        self.transports = transports
        self.broker: Any = None
        for transport in transports:
            self.broker = getattr(transport, "broker", self.broker)
        if self.broker:
            self.broker.board = self
        self.figures = {"uptime_s": 0, "lowest_heap": 1 << 29, "step_us": 0, "worst_step_us": 0}  # for `status`
        self.guards_radios = bool(transports)  # by raising MemoryError once the heap has taken their share
        self._view = metering.view
        self._event_w = event_w
        self._median, self._detector = new_median(_MEDIAN_S), new_detector()
        self._tallies, self._span = array("I", [0] * STEPS), 0  # for the next record of the history
        self._modules = 0  # how many were loaded after the last tidying

    def run(self, start_watchdog: "Callable[..., Any]") -> None:
        """Runs until Ctrl-C or a bug, and saves before it passes either on."""
        clock, metering, watchdog = self.clock, self.metering, None
        self._guard_heap()
        self.serial.send(dict(self._view.summary(), type="start"))
        due = clock.ticks_ms()
        try:
            while True:
                seconds = 1 + max(0, clock.ticks_diff(clock.ticks_ms(), due)) // 1000
                due = clock.ticks_add(due, 1000 * seconds)
                self.figures["uptime_s"] += seconds
                self._take_reading()
                if metering.save_due():
                    self._tidy()
                    gc.collect()  # what a save makes will last, so let it fill holes
                    metering.save()
                    if self.sampler:
                        self.sampler.save()
                    self._guard_heap()
                self._report()
                if watchdog:
                    watchdog.feed()
                elif self.figures["uptime_s"] >= _WATCHDOG_AFTER_S:
                    watchdog = start_watchdog(timeout=_WATCHDOG_MS)
                self._listen_until(due)
        finally:
            metering.stop()
            if self.sampler:
                self.sampler.save()
            self._keep_history()
            self._report()

    def _take_reading(self) -> None:
        clock, sampler, figures = self.clock, self.sampler, self.figures
        unix_s = clock.unix_s()
        watts = grid_w = None
        if sampler:
            sampler.measure()
            self._view.complain(sampler.problem(), sampler)
            self._view.clipped_s = sampler.clipped_s
            if not sampler.faults:
                watts = sampler.watts
                if self._view.grid_flows:
                    grid_w = sampler.import_w, sampler.export_w, sampler.solar_w
        started = clock.ticks_us()
        follows_gap = self.metering.tick(watts, figures["uptime_s"], unix_s, clock.utc_offset_min(unix_s), grid_w)
        figures["step_us"] = clock.ticks_diff(clock.ticks_us(), started)
        figures["worst_step_us"] = max(figures["worst_step_us"], figures["step_us"])
        if follows_gap:
            self._median, self._detector = new_median(_MEDIAN_S), new_detector()
        second = figures["uptime_s"] - 1
        if second // RECORD_S != self._span:
            self._keep_history()
            self._span = second // RECORD_S
        if watts is not None:
            self._tallies[second % RECORD_S // STEP_S] += ONE_READING + watts
            self._detect_event(watts, unix_s)

    def _keep_history(self) -> None:
        unix_s = self.clock.unix_s()
        began_s = unix_s - (self.figures["uptime_s"] - 1 - self._span * RECORD_S) if unix_s else 0
        try:
            append(self._tallies, self._span, began_s, self._view.quantity == "real")
        except OSError:
            pass  # a flash that fails shows when the totals are saved

    def _detect_event(self, watts: int, unix_s: "int | None") -> None:
        change_w = detect_edge(self._detector, running_median(self._median, _MEDIAN_S, watts), _SLOPE_W, self._event_w)
        if change_w:
            began_s = unix_s and unix_s - _MEDIAN_S // 2 - self._detector[EDGE_READINGS]
            event = "on" if change_w > 0 else "off"
            self.serial.send({"type": "event", "time": began_s, "event": event, "change": change_w})

    def _tidy(self) -> None:
        if len(sys.modules) != self._modules:
            drop_overlays()
            self._modules = len(sys.modules)

    def _note_heap(self) -> "tuple[int | None, int | None]":
        """Returns what is free in the system heap: now, and at its lowest."""
        self._tidy()
        free_bytes, system_bytes, lowest_bytes = free_heaps()
        self.figures["lowest_heap"] = min(self.figures["lowest_heap"], free_bytes)
        return system_bytes, lowest_bytes

    def _guard_heap(self) -> None:
        system_bytes, lowest_bytes = self._note_heap()
        if self._view.mode == "mains":  # a model that did not fit may have starved the radios as they started
            system_bytes = lowest_bytes
        if self.guards_radios and system_bytes is not None and system_bytes < _LEAST_RADIO_BYTES:
            raise MemoryError

    def _report(self) -> None:
        news = self.metering.engine.news
        while news:
            self.serial.send(news.pop(0))
        for event in self.metering.events():
            self.serial.send(event)
        if not self.serial.quiet and self.serial.has_room():
            self.serial.send(self._view.reading())
        self._serve_radios(True)

    def _serve_radios(self, publishing: bool) -> None:
        for transport in self.transports:
            try:
                if publishing:
                    transport.publish(self.metering)
                else:
                    transport.poll()
                self._view.complain(transport.problem, transport)
            except Exception as error:  # no fault of a radio may stop the metering
                self._view.complain("a radio failed with " + type(error).__name__, transport)

    def _listen_until(self, due: int) -> None:
        clock = self.clock
        while True:
            self._serve_radios(False)
            self._tidy()
            line = self.serial.receive()
            if line:
                self._answer(line)
            left_ms = clock.ticks_diff(due, clock.ticks_ms())
            if left_ms > 0:
                clock.sleep_ms(min(left_ms, _POLL_MS))
            if left_ms <= _POLL_MS:
                return

    def _answer(self, line: bytes) -> None:
        try:
            reply = answer(self, line)
            self._note_heap()
            self.serial.send(dict(reply, type="reply"))
        except MemoryError:
            self.serial.send({"type": "reply", "command": "", "error": "out of memory"})
