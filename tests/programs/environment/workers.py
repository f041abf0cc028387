import multiprocessing

from tests.programs.environment.checks_variables import check


def work():
    from skyreach_testkit import Sandbox

    with Sandbox() as box:
        check(box)


if __name__ == "__main__":
    for method in multiprocessing.get_all_start_methods():
        worker = multiprocessing.get_context(method).Process(target=work)
        worker.start()
        worker.join()
        assert worker.exitcode == 0, method
    work()
