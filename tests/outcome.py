"""Counts and reports the results of tests, for every runner.

usage: outcome.py DIRECTORY PATTERN OUTPUT.json

As a program, it runs the unittest modules in DIRECTORY, so that a runner can use another interpreter for them.
"""

import collections
import json
import os
import sys
import unittest
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Outcome:
    passed: int = 0
    failed: int = 0
    skips: list = field(default_factory=list)  # pairs of a test's name and the reason

    def __add__(self, other):
        return Outcome(self.passed + other.passed, self.failed + other.failed, self.skips + other.skips)

    def print_progress(self, title):
        reasons = collections.Counter(reason for _, reason in self.skips)
        skips = "".join(f"; {count} skipped, since {reason}" for reason, count in reasons.items())
        if self.passed or skips:
            print(f"{title}: {self.passed} ok{skips}", flush=True)

    def print_summary(self):
        """Returns the exit status. KRY_TEST_SKIP_LOG names a file that gets a line for each skipped test."""
        if path := os.environ.get("KRY_TEST_SKIP_LOG"):
            Path(path).write_text("".join(f"{name}: {reason}\n" for name, reason in self.skips))
        print(f"{self.passed} passed, {self.failed} failed, {len(self.skips)} skipped")
        return int(self.failed > 0 or self.passed == 0)


class CountingResult(unittest.TestResult):
    """Counts successes, since what testsRun includes depends on the version of Python."""

    success_count = 0

    def addSuccess(self, test):
        self.success_count += 1


def create_loader(pattern):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*"]
    return loader


def run_unit_tests(suite):
    result = CountingResult()
    suite.run(result)
    failures = result.failures + result.errors
    for test, trace in failures:
        print(f"FAILED {test}\n{trace}", flush=True)
    failed_names = {getattr(test, "test_case", test).id() for test, _ in failures}  # a subtest counts as its test
    return Outcome(result.success_count, len(failed_names), [(test.id(), reason) for test, reason in result.skipped])


if __name__ == "__main__":
    directory, pattern, output_path = sys.argv[1:]
    outcome = run_unit_tests(create_loader(pattern).discover(directory))
    Path(output_path).write_text(json.dumps(asdict(outcome)))
