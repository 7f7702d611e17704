"""A server as a whole program: its streams, signals, forks and exit."""

import json
import signal
import urllib.request

import pytest
from support import finish, line, script, text

RUNS = pytest.mark.parametrize(
    "run",
    [
        "server.run()",
        "import uvloop; uvloop.run(server.serve())",
        "os.environ['MCP_SDK_PORTABLE'] = '1'; server.run()",
    ],
)


@RUNS
def test_only_answers_reach_standard_output(run):
    source = f"""
        import atexit
        atexit.register(print, "at exit")

        @server.tool
        def noisy() -> str:
            print("a line")
            print("no newline", end="")
            child = "import sys; print('the child read', repr(sys.stdin.read()))"
            subprocess.run([sys.executable, "-c", child], check=True)
            return "read " + repr(sys.stdin.read())

        {run}
    """
    with script(source) as process:
        process.stdin.write(line("noisy"))
        assert text(json.loads(process.stdout.readline())) == "read ''"
        answers, log = finish(process)
    assert answers == []
    assert log == "a line\nthe child read ''\nno newlineat exit\n"


@RUNS
def test_every_call_before_the_end_of_input_is_answered(run):
    source = f"""
        server = MCPServer()
        server.add_tool(name="echo", handler=lambda args: args["text"])
        {run}
    """
    with script(source) as process:
        calls = [line("echo", id, text="é" * id * 100) for id in range(1, 201)]
        answers, log = finish(process, "".join(calls))
    assert {answer["id"]: len(text(answer)) for answer in answers} == {
        id: id * 100 for id in range(1, 201)
    }
    assert log == ""


def test_stuck_handlers_do_not_outlive_the_client():
    source = """
        server.add_tool(name="block", handler=lambda: time.sleep(600))
        server.on_disconnect(lambda _: print("disconnected"))

        @server.tool
        async def wait():
            try:
                await asyncio.sleep(600)
            finally:
                await asyncio.sleep(0.01)
                print("cleaned up")

        server.run()
        print("returned")
    """
    with script(source) as process:
        _, log = finish(process, line("block", 1) + line("wait", 2))
    assert log == "disconnected\ncleaned up\nreturned\n"


@pytest.mark.parametrize("exits", [True, False])
def test_a_thread_leaves_no_orphan_unless_the_program_opts_out(exits):
    source = f"""
        from chainlesschain_mcp import _process
        _process.EXIT_SECONDS = 0.1
        server.run(exit_on_close={exits})
        threading.Timer({600 if exits else 0.5}, print, ["the timer ran"]).start()
    """
    with script(source) as process:
        _, log = finish(process)
    assert ("exit_on_close" if exits else "the timer ran") in log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("portable", ["", "1"])
def test_a_signal_stops_run_cleanly(number, portable):
    source = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.environ["MCP_SDK_PORTABLE"] = "{portable}"
        server.on_disconnect(lambda _: print("disconnected", file=sys.stderr))
        server.run("http", port=0)
        print("returned", file=sys.stderr)
    """
    with script(source) as process:
        url = process.stderr.readline().split()[-1]
        with urllib.request.urlopen(f"{url}/v1/sse") as stream:
            process.send_signal(number)
            assert b"event: endpoint" in stream.read()
        assert finish(process)[1] == "disconnected\nreturned\n"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_lands_on_another_thread_wakes_the_loop(name):
    source = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def interrupt():
            os.read(0, 1)
            signal.pthread_kill(threading.get_ident(), signal.{name})

        threading.Thread(target=interrupt).start()
        server.run("http", port=0)
    """
    with script(source) as process:
        url = process.stderr.readline().split()[-1]
        with urllib.request.urlopen(f"{url}/v1/sse", timeout=20) as stream:
            stream.readline()
            process.stdin.write("\n")
            assert b"data: " in stream.read()
        assert finish(process) == ([], "")


def test_sigterm_ends_a_program_that_serves_in_the_background():
    source = """
        async def main():
            await server.start("http", port=0)
            try:
                print("ready", file=sys.stderr)
                await asyncio.Event().wait()
            finally:
                print("url:", server.url, file=sys.stderr)

        asyncio.run(main())
    """
    with script(source) as process:
        process.stderr.readline()
        process.terminate()
        assert finish(process)[1] == "url: None\n"


@pytest.mark.parametrize("portable", ["", "1"])
def test_the_interpreter_can_exit_under_a_running_server(portable):
    source = f"""
        os.environ["MCP_SDK_PORTABLE"] = "{portable}"
        started = threading.Event()

        @server.tool
        def chatter(ctx: Context):
            while True:
                ctx.log("info", "still here")
                started.set()

        async def main():
            await server.start("http", port=0)
            calling = asyncio.create_task(server.handle_message({line("chatter")!r}))
            await asyncio.to_thread(started.wait)

        asyncio.run(main())
    """
    with script(source) as process:
        assert finish(process) == ([], "")


def test_forked_children_have_their_own_session_ids_and_threads():
    source = """
        import warnings
        warnings.filterwarnings("ignore", ".*multi-threaded")

        @server.tool
        def session(ctx: Context) -> str:
            return ctx.session_id

        async def report():
            async with Client(server, protocol_version="2025-11-25") as client:
                (block,) = (await client.call_tool("session"))["content"]
                print(f'"{block["text"]}"', flush=True)

        for _ in range(3):
            if (child := os.fork()) == 0:
                asyncio.run(report())
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
            asyncio.run(report())
    """
    with script(source) as process:
        assert len(set(finish(process)[0])) == 6


def test_a_forked_worker_holds_no_port_and_can_be_terminated():
    source = """
        import multiprocessing, warnings
        warnings.filterwarnings("ignore", ".*multi-threaded")
        fork = multiprocessing.get_context("fork")

        async def main():
            await server.start("http", port=0)
            port, ready = int(server.url.split(":")[2][:-4]), fork.Event()
            worker = fork.Process(target=lambda: (ready.set(), time.sleep(60)))
            worker.start()
            ready.wait()
            await server.stop()
            async with await server.start(port=port), Client(server.url) as client:
                worker.terminate()
                worker.join()
                await client.list_tools()
            print(worker.exitcode)

        asyncio.run(main())
    """
    with script(source) as process:
        assert finish(process)[0] == [-signal.SIGTERM]
