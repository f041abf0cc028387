"""Seeded property tests that skip where Hypothesis isn't installed."""

import os
import tempfile

from tests.support import CHECKOUT, needs_module


def for_all(make_strategies, examples=100):
    """``make_strategies`` takes ``hypothesis.strategies`` and returns one strategy for each argument."""

    def decorate(check):
        @needs_module("hypothesis")
        def test(self):
            import hypothesis
            from hypothesis import configuration, strategies

            @hypothesis.settings(
                derandomize=True,
                database=None,
                deadline=None,
                max_examples=examples,
                suppress_health_check=[hypothesis.HealthCheck.too_slow],
            )
            @hypothesis.given(strategies.tuples(*make_strategies(strategies)))
            def run(arguments):
                check(self, *arguments)

            # Its tables of characters take seconds to make, so they stay, unless the checkout is read-only.
            with tempfile.TemporaryDirectory() as temporary:
                caches = CHECKOUT / ".hypothesis" if os.access(CHECKOUT, os.W_OK) else temporary
                configuration.set_hypothesis_home_dir(caches)
                try:
                    run()
                finally:
                    configuration.set_hypothesis_home_dir(None)

        return test

    return decorate
