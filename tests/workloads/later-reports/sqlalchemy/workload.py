"""Read 200 rows from an SQLite table into a NumPy array."""

import numpy as np
import sqlalchemy as sa


def setup():
    engine = sa.create_engine("sqlite://")
    readings = sa.Table(
        "readings",
        sa.MetaData(),
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("low", sa.Float),
        sa.Column("high", sa.Float),
    )
    readings.create(engine)
    with engine.begin() as connection:
        connection.execute(readings.insert(), [{"low": n / 4, "high": n / 2} for n in range(200)])
    return engine, readings


def step(state):
    engine, readings = state
    with engine.connect() as connection:
        rows = connection.execute(readings.select()).fetchall()
    np.array(rows).mean(axis=0)
