"""The fault suite: python -m tests.faults --rounds 200 --seed 1"""

import sys

import click

from tests.faults.rounds import play, summary


@click.command()
@click.option("--rounds", default=200, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=1, show_default=True)
@click.option("--lanes", default=4, show_default=True, type=click.IntRange(1), help="Rounds played at once.")
@click.option("--only", multiple=True, type=click.IntRange(0), help="Play just the round with this number.")
def main(rounds, seed, lanes, only):
    """Run jobs under faults against an HBase with two region servers, and check every result."""
    played = play(only or range(rounds), seed, lanes, click.echo)
    click.echo(summary(played))
    sys.exit(any(result.problem for result in played))


if __name__ == "__main__":
    main()
