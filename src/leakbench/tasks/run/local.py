"""Run jobs on this machine, as many at once as were asked for and fit in its memory."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from leakbench.processes.supervised import interrupted
from leakbench.tasks.run.plan import Job
from leakbench.trace import Trace


def run_locally(
    jobs: Sequence[Job],
    work: Callable[[Job], Trace],
    parallel: int,
    needs: Callable[[Job], int],
    memory: int,
) -> Generator[tuple[Job, Trace]]:
    """Yields each job as it ends. Threads are enough: the work is all in child processes."""
    if parallel == 1:
        yield from ((job, work(job)) for job in jobs)
        return
    waiting = {job: needs(job) for job in jobs}
    running: dict[Future[Trace], tuple[Job, int]] = {}
    with ThreadPoolExecutor(parallel) as pool:
        try:
            while waiting or running:
                for job, need in list(waiting.items()):
                    if len(running) == parallel:
                        break
                    if not running or _fits(job, need, list(running.values()), memory):
                        running[pool.submit(work, job)] = job, waiting.pop(job)
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future)[0], future.result()
        except BaseException:
            interrupted.set()
            pool.shutdown()
            interrupted.clear()
            raise


def _fits(job: Job, need: int, running: list[tuple[Job, int]], memory: int) -> bool:
    # Two GPU runs would share a card, and each would see the other's memory.
    if job.variant.gpu and any(other.variant.gpu for other, _ in running):
        return False
    return need + sum(held for _, held in running) <= memory
