"""Who runs what, and who writes where, under sudo."""

import os
import signal
from pathlib import Path

import state
from driving import CAREFUL_USER, HOLD, HOST, IDS, PASSWORD, USER, Case, wait_until
from state import read, write


def environment(process: int) -> dict[str, str]:
    entries = [entry.partition("=") for entry in read(f"/proc/{process}/environ").split("\0")]
    return {name: value for name, _, value in entries if name not in ("SUDO_COMMAND", "BENCHDRIVE_PADDING")}


def script(path: str, body: str) -> None:
    write(path, f"#!/bin/sh\n{body}")
    os.chmod(path, 0o755)


class Rights(Case):
    def test_the_command_the_hooks_and_the_files_are_the_callers(self) -> None:
        flags = "--preset usable --require shield,nice -k 1 --out r --output ./uid --prepare 'id -u >hook'"
        self.shell(f"sudo CFLAGS=-I/home/{USER}/include benchdrive {flags} -- id -u", user=USER)
        self.assertEqual([read("uid"), read("hook")], [str(IDS[USER])] * 2)
        written = [Path("uid"), Path("r"), *Path("r").rglob("*")]
        self.assertEqual({(it.stat().st_uid, it.stat().st_gid) for it in written}, {(IDS[USER], IDS[USER])})
        facts = read("r/environment.json")
        self.assertIn("-I~/include", facts)
        self.assertEqual(read("/sys/class/dmi/id/product_serial"), "GUEST-SERIAL")
        for private in (USER, HOST, "GUEST-SERIAL", read("/proc/sys/kernel/random/boot_id")):
            self.assertNotIn(private, facts)

    def test_the_environment_is_the_same_whether_or_not_tuning_worked(self) -> None:
        seen = []
        for flags in ("--preset usable --require shield", "--preset usable --process-only"):
            driver, command = self.hold(f"sudo benchdrive {flags}", USER)
            seen.append(environment(command.id))
            self.assertRegex(
                read(f"/proc/{command.id}/status"), rf"Uid:(\s+{IDS[USER]}){{4}}[\s\S]*CapPrm:\s+0+\n"
            )
            self.release(driver)
        self.assertEqual(seen[0], seen[1])
        self.assertEqual(seen[0]["HOME"], f"/home/{USER}")

    def test_the_sudo_flag_asks_once_and_keeps_the_users_environment(self) -> None:
        terminal = self.terminal(CAREFUL_USER)
        terminal.type(f"PATH=/mine:$PATH benchdrive --sudo --preset all --require shield,nice {HOLD}; ")
        terminal.type("echo status $?.\n")
        terminal.expect("password for")
        terminal.type(f"{PASSWORD}\n")
        command = self.held()
        self.assertEqual((command.nice, os.stat(f"/proc/{command.id}").st_uid), (-15, IDS[CAREFUL_USER]))
        self.assertTrue(environment(command.id)["PATH"].startswith("/mine:"))
        terminal.type("\x03")
        terminal.expect("Machine settings restored.")
        terminal.expect("ready:")
        self.assertEqual(terminal.screen.count("password for"), 1)

    def test_a_killed_driver_with_the_sudo_flag(self) -> None:
        driver, _ = self.hold("benchdrive --sudo --preset usable --require shield", USER)
        os.killpg(driver.pid, signal.SIGKILL)
        wait_until("the journal to go", lambda: not os.path.exists(state.JOURNAL))

    def test_a_refusal_by_sudo(self) -> None:
        output = self.shell("benchdrive --sudo --preset usable true", status=2, user=CAREFUL_USER)
        self.assertIn("sudo did not grant root", output)

    def test_without_root_the_run_goes_on(self) -> None:
        output = self.shell("benchdrive --preset usable -k 1 --json report.json true", user=USER)
        self.assertIn("denied: nice, shield, governor, smt, swap, irq", " ".join(output.split()))
        self.assertIn("--sudo --preset usable", self.shell("benchdrive doctor", user=USER))

    def test_as_root_is_for_commands_and_hooks_alone(self) -> None:
        for tool in ("cc", "git", "ldd"):
            script(tool, f"id -ru >{os.getcwd()}/{tool}.uid")
        flags = "--as-root --require shield --cpus 3 -k 1 --out r --conclude 'id -u >hook'"
        self.shell(f"sudo env PATH=$PWD:$PATH benchdrive {flags} -S 'id -u >uid'", user=USER)
        self.assertEqual([read("uid"), read("hook")], ["0", "0"])
        self.assertEqual([read(f"{tool}.uid") for tool in ("cc", "git", "ldd")], [str(IDS[USER])] * 3)
        self.assertEqual({it.stat().st_uid for it in Path("r").rglob("*")}, {IDS[USER]})
        self.shell("sudo benchdrive --as-root --timeout 1s -k 1 'sleep 600'", status=1, user=USER)

    def test_the_users_paths_lead_nowhere_that_the_user_cannot_go(self) -> None:
        os.mkdir("private", 0o700)
        write("private/file", "# root's")
        os.symlink("private/file", "file")
        os.symlink("private", "folder")
        os.lchown("file", IDS[USER], IDS[USER])
        os.lchown("folder", IDS[USER], IDS[USER])
        for line, status in [
            ("benchdrive --json file true", 2),
            ("benchdrive --as-root --out folder/r true", 2),
            ("benchdrive --preset ./file true", 2),
            ("benchdrive --output ./file true", 1),
            ("TMPDIR=folder benchdrive true", 2),
        ]:
            self.assertIn("denied", self.shell(f"sudo {line}", status, USER))
        self.assertEqual((os.listdir("private"), read("private/file")), (["file"], "# root's"))

    def test_the_guardian_serves_no_process_but_a_driver(self) -> None:
        write("hello", '{"driver":1}')
        self.assertIn("only benchdrive itself", self.shell("sudo benchdrive __guardian <hello", 2, USER))
