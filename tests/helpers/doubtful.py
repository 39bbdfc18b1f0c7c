"""Programs that must not read clean, each with the words of its doubt; and some that must.

A program that defines step() is a workload, and gets an empty setup() if it has none.
"""

IMPORTS = (
    "import asyncio, collections, concurrent.futures as cf, gc, itertools, logging,"
    " multiprocessing as mp, os, queue, resource, sched, signal, subprocess, sys, threading, time"
)
FORK = "mp.get_context('fork')"

FAILING = {
    "a thread, under a hook of the program's": """
        threading.excepthook = lambda arguments: None
        def setup(): threading.Thread(target=lambda: {}['boom']).start()
        def step(state): time.sleep(0.001)
        """,
    "a thread whose loop logs its end": """
        def serve():
            try:
                while True: {}['boom']
            except Exception as error: print(error)
        def setup(): threading.Thread(target=serve).start()
        def step(state): time.sleep(0.001)
        """,
    "a fork": f"""
        def setup(): (child := {FORK}.Process(target=lambda: {{}}['boom'])).start(); child.join()
        def step(state): pass
        """,
    "a bare fork": """
        def setup(): os.waitpid(os.fork() or {}['boom'], 0)
        def step(state): pass
        """,
    "a silenced interpreter": """
        def setup(): subprocess.run([sys.executable, '-c', '{}["boom"]'], capture_output=True)
        def step(state): pass
        """,
    "a thread whose error is no valid text": """
        def fail(): raise RuntimeError("KeyError: 'boom'\\n\\udc80")
        def setup(): threading.Thread(target=fail).start()
        def step(state): time.sleep(0.001)
        """,
    "a bare thread": """
        import _thread
        def setup(): _thread.start_new_thread(lambda: {}['boom'], ())
        def step(state): time.sleep(0.001)
        """,
    "a thread in a child that lives on": """
        CODE = 'import threading; t = threading.Thread(target=lambda: {}["boom"]); t.start()'
        def setup():
            command = [sys.executable, '-c', CODE + '; t.join(); print(); input()']
            (child := subprocess.Popen(command, stdin=-1, stdout=-1)).stdout.readline()
            return child
        def step(child): pass
        """,
    "futures that nobody reads": """
        def setup(): return cf.ThreadPoolExecutor(1)
        def step(pool): cf.wait([pool.submit(lambda: {}['boom'])])
        """,
    "one future that is held": """
        def setup():
            cf.wait([job := cf.ThreadPoolExecutor(1).submit(lambda: {}['boom'])])
            return job
        def step(job): pass
        """,
    "a pool's results that nobody reads": f"""
        def work(): {{}}['boom']
        def setup(): return {FORK}.Pool(1)
        def step(pool): pool.apply_async(work).wait()
        """,
    "a task that is held": """
        async def serve(): {}['boom']
        async def setup(): return [asyncio.ensure_future(serve())]
        async def step(state): await asyncio.sleep(0)
        """,
    "a handler that prints": """
        for _ in range(9):
            try: repr({}['boom'])
            except KeyError as error: print('failed:', error)
        """,
    "a handler that logs to a file": """
        logging.basicConfig(filename=os.devnull)
        def step(state):
            try: {}['boom']
            except KeyError: logging.error('job failed')
        """,
    "a silent catch-all that skips the work": """
        for _ in range(9):
            try:
                repr({}['boom'])
                repr(1)
            except Exception: pass
        """,
    "tasks whose errors are gathered": """
        async def work(): {}['boom']
        async def step(state): await asyncio.gather(work(), return_exceptions=True)
        """,
    "a function whose decorator hides its errors": """
        import jobs
        @jobs.quietly
        def work(): {}['boom']
        def step(state): work()
        """,
    "suppress, as a catch-all": """
        import contextlib
        def step(state):
            with contextlib.suppress(Exception):
                {}['boom']
                repr(1)
        """,
    "a handler in a package": """
        import jobs
        def step(state): jobs.run()
        """,
    "a worker that is slower than the steps": """
        def serve():
            while not time.sleep(0.01):
                try: {}['boom']
                except Exception: logging.exception('again')
        def setup(): threading.Thread(target=serve, daemon=True).start()
        def step(state): time.sleep(0.002)
        """,
}
JOBS = """
import logging
def quietly(function):
    def call():
        try: function()
        except Exception: pass
    return call
class NotFound(Exception): status_code = 404
def route(): raise NotFound
def run():
    try: {}['boom']
    except Exception: logging.getLogger('jobs').exception('failed')
"""

_TICK = "kept = []\ndef tick(*_): kept.append(bytes(9000))\ndef step(state): time.sleep(0.001)\n"
WAITING = {
    name: _TICK + text
    for name, text in {
        "a Timer": "def setup(): threading.Timer(60, tick).start()",
        "a thread that sleeps": """
def serve():
    while True:
        time.sleep(60)
        tick()
def setup(): threading.Thread(target=serve).start()""",
        "a thread that waits for an event": """
def serve(stop):
    while not stop.wait(60):
        tick()
def setup(): threading.Thread(target=serve, args=[threading.Event()]).start()""",
        "a child that sleeps": f"""
def serve():
    time.sleep(60)
    tick()
def setup(): {FORK}.Process(target=serve).start()""",
        "a task that sleeps": """
async def serve():
    while True:
        await asyncio.sleep(60)
        tick()
async def setup(): return [asyncio.ensure_future(serve())]""",
        "a task that waits for an event": """
async def serve(stop):
    while True:
        try: await asyncio.wait_for(stop.wait(), 60)
        except asyncio.TimeoutError: tick()
async def setup(): return [asyncio.ensure_future(serve(asyncio.Event()))]""",
        "call_later": "async def setup(): asyncio.get_running_loop().call_later(60, tick)",
        "sched": "def setup(): (jobs := sched.scheduler()).enter(60, 1, tick); return jobs",
        "an alarm": "def setup(): signal.signal(signal.SIGALRM, tick); signal.alarm(60)",
        "a poll of the clock": """
EVERY = 60
def setup(): return {'last': time.time()}
def step(state):
    now = time.time()
    if now - state['last'] < EVERY: return
    state['last'] = now
    tick()""",
    }.items()
}

_RSS = "resource.getrusage(0).ru_maxrss"
# Scripts that an edit used to cure, or might.
LEAKING = {
    "data beside a reading": f"for i in range(9): kept.append((i, bytes(3000), {_RSS}))",
    "data in a record made earlier": f"""
        for i in range(9):
            record = dict(rss={_RSS})
            record['rows'] = [repr(i), bytes(3000)]
            kept.append(record)
        """,
    "many figures beside a reading": f"""
        for i in range(9): repr(i); kept += [[{_RSS}, [0.5] * 400]]
        """,
    "data only now and then": f"""
        for i in range(9): kept.append(({_RSS}, bytes(30000) if i % 10 == 9 else None)); repr(i)
        """,
    "times by a key": "by = {}\nfor i in range(9): by[repr(i).zfill(300)] = time.time()",
    "readings by a key": f"by = {{}}\nfor i in range(9): by[repr(i).zfill(300)] = {_RSS}",
    "the times of events": "for i in range(9): repr(i); kept += [time.time() for _ in range(9)]",
    "a library that is given a reading": f"import lib\nfor i in range(9): lib.add(repr(i), {_RSS})",
    "a library's method named like a gauge": """
        import lib
        for i in range(9): repr(i); kept.append(lib.get_objects())
        """,
    "work in an alarm's test": f"""
        import lib
        for i in range(9):
            repr(i)
            assert lib.add() < {_RSS}
        """,
    "work in a limit's test": """
        import lib
        n = 0
        while n < 5 + lib.add():
            n += 1; repr(n)
        """,
    "work that a profiler runs": """
        import lib, line_profiler
        def work(): lib.add()
        for i in range(9): repr(i); line_profiler.LineProfiler().runcall(work)
        """,
    "a setting that the script itself repeats": """
        def handle(): logging.getLogger('app').addHandler(logging.StreamHandler())
        [handle() for _ in range(3)]
        """,
    "pages that run out": """
        pages = dict.fromkeys(range(20), 3000)
        def fetch(page): kept.extend(bytes(size) for size in [pages.get(page)] if size)
        for page in range(20): fetch(page)
        """,
    "pages that run out a little later": """
        pages = dict.fromkeys(range(26), 3000)
        def fetch(page): kept.extend(bytes(size) for size in [pages.get(page)] if size)
        for page in range(20): fetch(page)
        """,
}
LIB = """
kept = []
def add(*_): kept.append(bytes(3000)); return 0
def get_objects(): return [bytes(3000)]
"""

CLEAN = {
    "an error that is caught by name": """
        for _ in range(9):
            try: int(repr('x'))
            except ValueError: pass
        """,
    "an error that is the work, under a catch-all": """
        def step(state):
            try: int('x')
            except Exception: pass
        """,
    "a callback that raises on purpose": """
        import jobs
        def refuse(): raise ValueError
        def step(state): jobs.quietly(refuse)()
        """,
    "a coroutine whose error is caught by name": """
        async def parse(): int('x')
        async def step(state):
            try: await parse()
            except ValueError: pass
        """,
    "a response that is raised through a middleware": """
        import jobs
        def middleware(): jobs.route()
        def step(state): jobs.quietly(middleware)()
        """,
    "or by suppress": """
        from contextlib import suppress
        async def parse(): int('x')
        async def step(state):
            with suppress(ValueError): await parse()
        """,
    "a miss that is printed": """
        def step(state):
            try: {}['key']
            except KeyError: print('miss')
        """,
    "one bad item in each batch": """
        def step(state):
            for text in ('1', 'x', '3'):
                try: int(text)
                except ValueError: logging.exception('skipped')
        """,
    "an optional import that is logged": """
        try: import not_there
        except Exception as error: print(error)
        def step(state): pass
        """,
    "failed jobs that are read": """
        def setup(): return cf.ThreadPoolExecutor(1)
        def step(pool): pool.submit(int, 'x').exception()
        """,
    "a worker whose long wait each step ends": """
        def serve(jobs):
            while True:
                jobs.get(timeout=60)
                jobs.task_done()
        def setup():
            threading.Thread(target=serve, args=[jobs := queue.Queue()]).start()
            return jobs
        def step(jobs): jobs.put(1); jobs.join()
        """,
    "a thread and a child that only sleep": f"""
        def idle():
            while True:
                time.sleep(60)
        def setup(): {FORK}.Process(target=idle).start(); threading.Thread(target=idle).start()
        def step(state): time.sleep(0.001)
        """,
    "a task that sleeps for ever": """
        async def serve():
            await asyncio.sleep(float('inf'))
            repr(1)
        async def setup(): return [asyncio.ensure_future(serve())]
        async def step(state): await asyncio.sleep(0)
        """,
    "a timer that is cancelled": """
        def setup(): (timer := threading.Timer(60, setup)).start(); timer.cancel(); timer.join()
        def step(state): pass
        """,
    "a slow monitor": f"""
        def monitor():
            while True:
                time.sleep(60)
                print({_RSS})
        threading.Thread(target=monitor, daemon=True).start()
        for i in range(9): repr(i)
        """,
    "a rare branch that only logs": """
        for i in range(9):
            repr(i)
            if i % 50_000 == 0: logging.info('at %s', repr(i))
        """,
    "a best value that is never beaten": """
        best = 0
        for i in range(9):
            if len(repr(i)) < best: best = i; repr(best)
        """,
    "readings in many forms": f"""
        text, by, label = '', {{}}, repr('run')
        for i in range(9):
            started = time.perf_counter()
            size = len(repr(i))
            kept.append(dict(step=i, label=label, size=size, at=time.time(), rss={_RSS}))
            by[i] = time.perf_counter() - started
            text = text + f'{{size}} items, {{{_RSS} / 1e3:.1f}} MB'
        """,
    "a cache that later numbers go on to fill": """
        ring = {}
        for i in range(20): ring.setdefault(i % 60, bytes(3000))
        """,
    "numbers that must not come twice": """
        seen, first = bytearray(1000), []
        def work(i):
            assert not seen.__getitem__(i)
            seen.__setitem__(i, 1)
            first.extend([bytes(100)] * (i < 20))
        for i in range(20): work(i)
        """,
}
