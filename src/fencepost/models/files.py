"""Files of the C library."""

from __future__ import annotations

from fencepost.models.machine import Call, Machine, Value, model
from fencepost.models.strings import null

OPENS = "files open, seek and have no I/O errors, and each number that is read from one may have any value"
FAILED_READ = "a read that fails leaves an empty string, or what one that succeeds could have given"
_BUFSIZ = 8192


@model("fopen fopen64 fdopen tmpfile")
def _open(machine: Machine, call: Call) -> Value:
    machine.assume(OPENS)
    if call.title.startswith("fopen"):
        machine.inspect_text(call.args[0])
    return machine.variable("__fp_file")


@model("fread")
def _fread(machine: Machine, call: Call) -> Value | None:
    count = machine.size(call.args[2])
    machine.outside.block(call.args[0], machine.size(call.args[1]) * count)
    return machine.outside.outcome(count, 0, count)


@model("fwrite")
def _fwrite(machine: Machine, call: Call) -> Value:
    count = machine.size(call.args[2])
    machine.inspect(call.args[0], machine.size(call.args[1]) * count)
    return machine.outside.outcome(count, 0, count, count)


@model("read pread write pwrite")
def _descriptor(machine: Machine, call: Call) -> Value | None:
    count = machine.size(call.args[2])
    (machine.outside.block if "read" in call.title else machine.inspect)(call.args[1], count)
    return machine.outside.outcome(count, -1, count, 0)


@model("fgets")
def _fgets(machine: Machine, call: Call) -> Value:
    to, room = call.args[0], machine.size(call.args[1], 32, signed=True)
    machine.assume(FAILED_READ)
    machine.fill(to, None, room)
    read = machine.size(machine.outside.outcome(1, 0, 1), 32)
    machine.outside.line(to, room - 1, read)
    return machine.either(read, to, null(machine))


@model("fgetc getc getchar ungetc _IO_getc")
def _fgetc(machine: Machine, call: Call) -> Value | None:
    return machine.outside.outcome(None, -1, 255)


@model("feof")
def _feof(machine: Machine, call: Call) -> Value | None:
    return machine.outside.outcome(0, 0, 1, 1)


@model("fseek fseeko fseeko64 rewind lseek")
def _seek(machine: Machine, call: Call) -> int | None:
    machine.assume(OPENS)
    machine.outside.seek()
    return None if call.title == "lseek" else 0


@model("ftell ftello ftello64")
def _tell(machine: Machine, call: Call) -> Value | None:
    return machine.outside.position()


@model("setbuf setvbuf")
def _set_buffer(machine: Machine, call: Call) -> int:
    if machine.known(call.args[1]) != 0:
        machine.fill(call.args[1], None, machine.size(call.args[3]) if call.args[3:] else _BUFSIZ)
    return 0
