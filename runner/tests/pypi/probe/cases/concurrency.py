"""asyncio, and what is written for threads."""

import asyncio
import contextvars
import queue
import sqlite3
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

check = unittest.TestCase()


def case_tasks_overlap_time_out_and_are_cancelled():
    async def main():
        ready = asyncio.Event()
        waiter = asyncio.create_task(ready.wait())
        asyncio.get_running_loop().call_later(0.001, ready.set)
        assert await waiter
        with check.assertRaises(TimeoutError):
            await asyncio.wait_for(asyncio.sleep(3600), 0.001)

    asyncio.run(main())


def case_the_loop_turns_while_a_thread_waits():
    async def main():
        told, name = threading.Event(), contextvars.ContextVar("name")
        name.set("kept")
        asyncio.get_running_loop().call_later(0.001, told.set)
        assert await asyncio.to_thread(lambda: (told.wait(), name.get())) == (True, "kept")

    asyncio.run(main())


def case_a_thread_can_call_back_into_the_loop_and_run_one_of_its_own():
    async def main():
        loop = asyncio.get_running_loop()

        async def inner():
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0.001, 1), loop))

        def work():
            first = asyncio.run_coroutine_threadsafe(asyncio.sleep(0.001, 2), loop).result()
            return first, asyncio.run(inner())

        assert await asyncio.to_thread(work) == (2, 1)

    asyncio.run(main())


def case_a_pool_gives_results_and_errors():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]
        failing, late = pool.submit(int, "x"), pool.submit(time.sleep, 0.001)
    assert (type(failing.exception()), late.done()) == (ValueError, True)


def case_a_pool_can_be_waited_for_from_a_task():
    async def main():
        with ThreadPoolExecutor() as pool:
            return pool.submit(asyncio.run, asyncio.sleep(0.001, "done")).result()

    assert asyncio.run(main()) == "done"


def case_threads_are_joined_and_hand_things_over():
    for is_daemon in (False, True):
        results = queue.Queue()
        threads = [threading.Thread(target=results.put, args=[n], daemon=is_daemon) for n in (1, 2)]
        threads[0].start()
        assert results.get() == 1
        threads[1].start()
        threads[1].join()
        assert (results.get_nowait(), threads[1].is_alive()) == (2, False)
    check.assertRaises(queue.Empty, results.get, timeout=0.001)


def case_a_pool_keeps_to_its_workers_and_takes_any_number_of_jobs():
    order = []

    def work(number):
        order.append(number)
        time.sleep(0.001)
        order.append(number)

    with ThreadPoolExecutor(1) as pool:
        list(pool.map(work, range(3)))
    assert order == [0, 0, 1, 1, 2, 2]
    with ThreadPoolExecutor(100) as pool:
        assert len(list(pool.map(work, range(300)))) == 300


def case_locks_keep_threads_apart_while_they_wait():
    async def main(lock):
        total = 0

        def add():
            nonlocal total
            with lock:
                seen = total
                time.sleep(0.005)
                total = seen + 1

        await asyncio.gather(*(asyncio.to_thread(add) for _ in range(4)))
        return total

    for lock in (threading.Lock(), threading.RLock(), threading.Semaphore(), threading.Condition()):
        assert asyncio.run(main(lock)) == 4


def case_a_lock_is_held_across_a_call_back_into_the_loop():
    async def main():
        loop, lock = asyncio.get_running_loop(), threading.Lock()

        def report():
            with lock:
                return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 1), loop).result()

        return await asyncio.gather(*(asyncio.to_thread(report) for _ in range(3)))

    assert asyncio.run(main()) == [1, 1, 1]


def case_a_thread_that_holds_a_lock_can_poll_for_one_that_it_started():
    lock = threading.Lock()

    def poll():
        with lock, ThreadPoolExecutor() as pool:
            future = pool.submit(abs, -1)
            while not future.done():
                time.sleep(0.001)
            return future.result()

    assert asyncio.run(asyncio.to_thread(poll)) == 1


def case_each_thread_has_its_own_locals_and_its_own_number():
    class Notes(threading.local):
        def __init__(self, first):
            self.words = [first]

    notes, all_here = Notes("a"), threading.Barrier(3)

    def note(word):
        notes.words.append(word)
        all_here.wait()
        return "".join(notes.words), threading.get_ident()

    with ThreadPoolExecutor(3) as pool:
        words, numbers = zip(*pool.map(note, "xyz"))
    assert (words, notes.words) == (("ax", "ay", "az"), ["a"])
    assert len({*numbers, threading.get_ident()}) == 4


def case_a_daemon_that_never_ends_holds_up_no_wait():
    def serve():
        while True:
            answers.put(questions.get() + 1)

    questions, answers = queue.SimpleQueue(), queue.SimpleQueue()
    threading.Thread(target=serve, daemon=True).start()
    questions.put(1)
    assert answers.get() == 2
    threading.Thread(target=time.sleep, args=[3600], daemon=True).start()
    assert not threading.Event().wait(0.001)


def case_threads_end_their_waits_in_any_order():
    turns, ended = [threading.Event() for _ in range(30)], []
    threads = [threading.Thread(target=lambda n=n: (turns[n].wait(), ended.append(n))) for n in range(30)]
    for thread in threads:
        thread.start()
    for turn, thread in zip(turns, threads):
        turn.set()
        thread.join()
    assert ended == list(range(30))


def case_a_timer_that_is_cancelled_does_not_fire():
    fired = []
    timer = threading.Timer(3600, fired.append, [True])
    timer.start()
    timer.cancel()
    timer.join()
    assert fired == []


def case_a_future_times_out_and_a_pool_initialises_its_workers():
    own, go_on = threading.local(), threading.Event()
    with ThreadPoolExecutor(1, "named", initializer=lambda: vars(own).update(word="ready")) as pool:
        future = pool.submit(lambda: (go_on.wait(), own.word, threading.current_thread().name))
        check.assertRaises(TimeoutError, future.result, timeout=0.001)
        go_on.set()
    assert future.result() == (True, "ready", "named_0")


def case_an_event_loop_on_a_daemon_thread_goes_on_serving():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    answers = [asyncio.run_coroutine_threadsafe(asyncio.sleep(0.001, n), loop).result() for n in range(3)]
    assert answers == [0, 1, 2]


def case_a_thread_that_never_waits_holds_up_no_other():
    done = []

    def spin():
        while not done:
            pass

    def recurse(depth=60):
        return done or depth == 0 or (recurse(depth - 1) and recurse(depth - 1))

    threads = [threading.Thread(target=work) for work in (spin, recurse)]
    for thread in threads:
        thread.start()
    threading.Timer(0.001, done.append, [True]).start()
    spin()
    for thread in threads:
        thread.join()


def case_deep_recursion_on_a_thread_is_an_error_that_can_be_caught():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    with ThreadPoolExecutor(1) as pool:
        assert type(pool.submit(repr, nested).exception()) is RecursionError


def case_a_thread_waits_for_a_database_that_another_has_locked():
    def add(path):
        database = sqlite3.connect(path, timeout=60, isolation_level=None)
        database.execute("begin immediate")
        [(seen,)] = database.execute("pragma user_version")
        time.sleep(0.005)
        database.execute(f"pragma user_version = {seen + 1}")
        database.execute("commit")
        database.close()
        return seen

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(add, [f"{folder}/a.db"] * 4)) == [0, 1, 2, 3]
