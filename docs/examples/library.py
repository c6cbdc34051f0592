"""A lending library: books, members, and loans of the one to the other. Serves MCP on stdio.

DATA_DIR is where the ledger is written. BUG=name plants one bug. LEGAL=name selects a house style:
plain_errors, tidy_text, late_index or reused_ids.
"""

import asyncio
import itertools
import logging
import os
import time
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

BUG = os.environ.get("BUG", "none")
LEGAL = os.environ.get("LEGAL", "none")
DATA_DIR = Path(os.environ.get("DATA_DIR", "."))
LONGEST_LOAN = timedelta(days=90)
LOANS_PER_MEMBER = 5
INDEX_DELAY = 0.4 if LEGAL == "late_index" else 0.0
STOCKTAKE_SECONDS = 1.5

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)
SETS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)
REMOVES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False)

BookId = Annotated[int, Field(description="The book's number in the catalogue")]
MemberId = Annotated[int, Field(description="The number on the member's card")]
Line = Annotated[str, Field(max_length=200)]
Paragraph = Annotated[str, Field(max_length=2000)]
Copies = Annotated[int, Field(ge=1, le=500)]
Offset = Annotated[int, Field(ge=0, description="How many entries to skip")]
Limit = Annotated[int, Field(ge=1, le=50)]


@dataclass
class Book:
    id: int
    title: str
    author: str
    blurb: str
    copies: int
    lent: int = 0
    withdrawn: bool = False
    indexed_at: float = field(default=0.0, compare=False)


@dataclass
class Member:
    id: int
    name: str
    email: str
    remarks: str


@dataclass
class Loan:
    id: int
    book_id: int
    member_id: int | None
    due: date
    returned: bool = False


log = logging.getLogger("library")
mcp = MCPServer("library", version="1.0.0", instructions="The front desk of a small lending library.")

FIRST_BLURB = "It opens: Traceback (most recent call last):\n  File \"life.py\", line 1, in <module>\nKeyError: 'sleep'"
books = {1: Book(1, "Traceback: A Programmer's Memoir", "Ines Okafor", FIRST_BLURB, copies=2)}
members: dict[int, Member] = {}
loans: dict[int, Loan] = {}
printed_cards: dict[int, str] = {}
book_numbers, member_numbers, loan_numbers = itertools.count(2), itertools.count(1), itertools.count(1)
free_tills = ["east", "middle", "west"]
turned_away: deque[str] = deque(maxlen=5)
turned_away_total = 0


def refusal(reason: str) -> Exception:
    return ValueError(reason) if LEGAL == "plain_errors" else ToolError(reason)


def turn_away(reason: str) -> Exception:
    """A refusal that also goes into the desk report."""
    global turned_away_total
    turned_away_total += 1
    turned_away.append(reason)
    return refusal(reason)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip() if LEGAL == "tidy_text" else text


def required(label: str, text: str) -> str:
    if not text.strip():
        raise refusal(f"The {label} cannot be blank.")
    return tidy(text)


def append_to_ledger(entry: str) -> None:
    descriptor = os.open(DATA_DIR / "ledger.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    with open(descriptor, "w", encoding="utf-8", closefd=BUG != "ledger_left_open") as ledger:
        ledger.write(entry + "\n")


async def record(entry: str) -> None:
    """Note an event in the ledger. The desk stays open even when the ledger cannot be written."""
    try:
        await asyncio.to_thread(append_to_ledger, entry)
    except OSError:
        log.exception("Could not write the ledger")


async def print_spine_labels(count: int) -> None:
    try:
        layout = (DATA_DIR / "label-layout.txt").read_bytes()
    except OSError:
        log.exception("No label layout; using the standard one")
        layout = b"standard"
    log.debug("Printing %d labels with layout %r", count, layout)
    await asyncio.sleep(0.01)


@contextmanager
def till() -> Iterator[str]:
    if not free_tills:
        raise refusal("No till is free.")
    name = free_tills.pop()
    try:
        yield name
    except Exception:
        if BUG != "till_not_freed":
            free_tills.append(name)
        raise
    free_tills.append(name)


def find_book(book_id: int) -> Book:
    if book_id not in books:
        raise refusal(f"There is no book {book_id} in the catalogue.")
    return books[book_id]


def find_stocked_book(book_id: int) -> Book:
    book = find_book(book_id)
    if book.withdrawn:
        raise refusal(f"Book {book_id} has been withdrawn.")
    return book


def find_member(member_id: int) -> Member:
    if member_id not in members:
        raise refusal(f"There is no member {member_id}.")
    return members[member_id]


def open_loans(member_id: int) -> list[Loan]:
    return [loan for loan in loans.values() if loan.member_id == member_id and not loan.returned]


def borrower(loan: Loan) -> str:
    return "a former member" if loan.member_id is None else f"{members[loan.member_id].name} (member {loan.member_id})"


def headline(book: Book) -> str:
    return f'Book {book.id}: "{book.title}" by {book.author}' + (" [withdrawn]" if book.withdrawn else "")


def indexed_books() -> list[Book]:
    now = time.monotonic()
    return [book for book in books.values() if book.indexed_at <= now]


@lru_cache(maxsize=128)
def words(text: str) -> frozenset[str]:
    return frozenset(text.casefold().split())


def page(noun: str, lines: list[str], offset: int, limit: int) -> str:
    start = offset + 1 if BUG == "later_pages_skip" and offset else offset
    shown = lines[start : start + limit]
    if not shown:
        return f"No {noun} to show."
    end = offset + len(shown)
    more = [f"There are more: ask again with offset {end}."] if end < len(lines) else []
    return "\n".join([f"Showing {len(shown)} of {len(lines)} {noun}.", *(f"- {line}" for line in shown), *more])


@mcp.tool(annotations=ADDS, structured_output=False)
async def catalogue_book(title: Line, author: Line, blurb: Paragraph = "", copies: Copies = 1) -> str:
    """Add a book to the catalogue. It may take a moment to appear when browsing or searching."""
    title, author = required("title", title), required("author", author)
    book = Book(next(book_numbers), title, author, tidy(blurb), copies, indexed_at=time.monotonic() + INDEX_DELAY)
    books[book.id] = book
    log.info("Catalogued %s", title)
    await print_spine_labels(copies)
    await record(f"book {book.id} catalogued")
    return f'Added "{title}" to the catalogue as book {book.id}.'


@mcp.tool(annotations=READS, structured_output=False)
async def describe_book(book_id: BookId) -> str:
    """Everything known about a book, even one that has been withdrawn."""
    book = find_book(book_id)
    lines = [headline(book), f"Copies owned: {book.copies}. On the shelf: {book.copies - book.lent}."]
    if book.blurb:
        lines.append(f"Blurb: {book.blurb}")
    if history := [loan for loan in loans.values() if loan.book_id == book_id]:
        lines.append(f"Last borrowed by {borrower(history[-1])}.")
    return "\n".join(lines)


@mcp.tool(annotations=READS, structured_output=False)
async def browse_shelves(offset: Offset = 0, limit: Limit = 10, include_withdrawn: bool = False) -> str:
    """List the catalogue, newest first. Withdrawn books are left out unless asked for."""
    lines = [headline(book) for book in indexed_books() if include_withdrawn or not book.withdrawn]
    return page("books", lines[::-1], offset, limit)


@mcp.tool(annotations=READS, structured_output=False)
async def search_catalogue(query: Line, offset: Offset = 0, limit: Limit = 10) -> str:
    """Books in stock that share words with the query, best match first."""
    wanted = words(tidy(query))
    stocked = [book for book in indexed_books() if not book.withdrawn]
    score = {book.id: len(wanted & words(f"{book.title} {book.author} {book.blurb}")) for book in stocked}
    ranked = sorted((book for book in stocked if score[book.id]), key=lambda book: -score[book.id])
    return page("matches", [headline(book) for book in ranked], offset, limit)


@mcp.tool(annotations=SETS, structured_output=False)
async def amend_book(
    book_id: BookId, title: Line | None = None, author: Line | None = None, blurb: Paragraph | None = None
) -> str:
    """Correct a book's details. Whatever is left out stays as it is."""
    book = find_stocked_book(book_id)
    if BUG == "amend_drops_blurb":
        blurb = blurb or ""
    books[book_id] = amended = replace(
        book,
        title=book.title if title is None else required("title", title),
        author=book.author if author is None else required("author", author),
        blurb=book.blurb if blurb is None else tidy(blurb),
    )
    if amended != book:
        await record(f"book {book_id} amended")
    return f"Saved. {headline(amended)}"


@mcp.tool(annotations=ADDS, structured_output=False)
async def receive_copies(book_id: BookId, count: Copies = 1) -> str:
    """Label further copies of a book and put them on the shelf."""
    owned = find_stocked_book(book_id).copies
    await print_spine_labels(count)
    book = find_stocked_book(book_id)
    book.copies = total = (owned if BUG == "stale_copy_count" else book.copies) + count
    await record(f"book {book_id} gained {count} copies")
    return f"The library now owns {total} copies of book {book_id}."


@mcp.tool(annotations=SETS, structured_output=False)
async def withdraw_book(book_id: BookId) -> str:
    """Take a book out of circulation. Its record is kept, marked as withdrawn."""
    book = find_book(book_id)
    if book.lent > 0:
        raise refusal(f"Book {book_id} is still out on loan.")
    if not book.withdrawn:
        book.withdrawn = True
        await record(f"book {book_id} withdrawn")
    return f"Book {book_id} is withdrawn."


def next_member_number() -> int:
    if BUG == "number_from_count":
        return len(members) + 1
    if LEGAL == "reused_ids":
        return next(number for number in itertools.count(1) if number not in members)
    return next(member_numbers)


@mcp.tool(annotations=ADDS, structured_output=False)
async def enrol_member(name: Line, email: Line = "", remarks: Paragraph = "") -> str:
    """Sign up a new member. The email address is optional, and is kept in lower case."""
    name, email = required("name", name), tidy(email).lower()
    reachable = not email or "@" in email
    member = Member(next_member_number(), name, email, tidy(remarks))
    if reachable or BUG == "enrolled_before_check":
        members[member.id] = member
        printed_cards.pop(member.id, None)
    if not reachable:
        raise turn_away(f"Could not enrol {name}: an email address needs an @, as in ann@example.org.")
    await record(f"member {member.id} enrolled")
    return f"Welcome, {name}! Your member number is {member.id}."


@mcp.tool(annotations=READS, structured_output=False)
async def member_card(member_id: MemberId) -> str:
    """Show a member's details."""
    if member_id not in printed_cards:
        member = find_member(member_id)
        printed_cards[member_id] = (
            f"Member {member.id}: {member.name}\nEmail: {member.email or 'none'}\nRemarks: {member.remarks or 'none'}"
        )
    return printed_cards[member_id]


@mcp.tool(annotations=READS, structured_output=False)
async def membership_roll(offset: Offset = 0, limit: Limit = 10) -> str:
    """List the members by number."""
    return page("members", [f"Member {number}: {members[number].name}" for number in sorted(members)], offset, limit)


@mcp.tool(annotations=REMOVES, structured_output=False)
async def cancel_membership(member_id: MemberId) -> str:
    """Erase a member who has nothing on loan. Their past loans become anonymous."""
    find_member(member_id)
    if open_loans(member_id):
        raise refusal(f"Member {member_id} must first return what they have borrowed.")
    del members[member_id]
    if BUG != "card_outlives_member":
        printed_cards.pop(member_id, None)
    if BUG != "orphaned_loans":
        for loan in loans.values():
            if loan.member_id == member_id:
                loan.member_id = None
    await record(f"member {member_id} left")
    return f"Member {member_id} has been removed."


def due_date(days: int) -> date:
    too_long = timedelta(days=days) > LONGEST_LOAN if BUG == "loan_period_overflow" else days > LONGEST_LOAN.days
    if too_long:
        raise turn_away(f"A loan lasts at most {LONGEST_LOAN.days} days.")
    return date.today() + timedelta(days=days)


@mcp.tool(annotations=ADDS, structured_output=False)
async def check_out(book_id: BookId, member_id: MemberId, days: Annotated[int, Field(ge=1)] = 21) -> str:
    """Lend a copy of a book to a member, who may have five loans at a time."""
    with till() as name:
        due = due_date(days)
        book, member = find_stocked_book(book_id), find_member(member_id)
        if book.lent >= book.copies:
            raise turn_away(f"Every copy of book {book_id} is out.")
        if len(open_loans(member_id)) >= LOANS_PER_MEMBER:
            raise turn_away(f"Member {member_id} has reached the limit of {LOANS_PER_MEMBER} loans.")
        loan = Loan(next(loan_numbers), book_id, member_id, due)
        loans[loan.id] = loan
        book.lent += 1
    await record(f"loan {loan.id} made at the {name} till")
    return f'Loan {loan.id}: {member.name} has borrowed "{book.title}", due back on {due}.'


@mcp.tool(annotations=SETS, structured_output=False)
async def bring_back(loan_id: Annotated[int, Field(description="The number that check_out gave")]) -> str:
    """Return a borrowed book. Returning it again changes nothing."""
    if loan_id not in loans:
        raise refusal(f"There is no loan {loan_id}.")
    loan = loans[loan_id]
    if not loan.returned or BUG == "returned_twice":
        loan.returned = True
        books[loan.book_id].lent -= 1
        await record(f"loan {loan_id} returned")
    return f"Loan {loan_id} is closed. Thank you."


@mcp.tool(annotations=READS, structured_output=False)
async def whats_on_loan(offset: Offset = 0, limit: Limit = 10, include_returned: bool = False) -> str:
    """List the open loans, oldest first, and the closed ones too if asked."""
    lines = [
        f"Loan {loan.id}: book {loan.book_id} to {borrower(loan)}, {'returned' if loan.returned else f'due {loan.due}'}"
        for loan in loans.values()
        if include_returned or not loan.returned
    ]
    return page("loans", lines, offset, limit)


@mcp.tool(annotations=READS, structured_output=False)
async def stocktake() -> str:
    """Count the copies on the shelves. This takes a little while."""
    if BUG == "stocktake_blocks":
        time.sleep(STOCKTAKE_SECONDS)  # noqa: ASYNC251
    else:
        await asyncio.sleep(STOCKTAKE_SECONDS)
    return f"Counted {sum(book.copies - book.lent for book in books.values() if not book.withdrawn)} copies."


@mcp.tool(annotations=READS, structured_output=False)
async def desk_report() -> str:
    """How many visitors the desk has turned away, and the latest reasons."""
    return "\n".join([f"Turned away so far: {turned_away_total}.", *(f"- {reason}" for reason in turned_away)])


if __name__ == "__main__":
    mcp.run()
