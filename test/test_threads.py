"""How the process's threads are scheduled."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cbir_nav.threads import as_batch


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a batch policy")
def test_threads_started_as_a_batch_inherit_its_policy_and_the_caller_gets_its_own_back():
    before = os.sched_getscheduler(0)
    with as_batch(), ThreadPoolExecutor(1) as pool:
        within = pool.submit(os.sched_getscheduler, 0).result()
    assert within == (os.SCHED_BATCH if before == os.SCHED_OTHER else before)
    assert os.sched_getscheduler(0) == before
