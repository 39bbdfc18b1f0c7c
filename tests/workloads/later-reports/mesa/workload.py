"""Run a short agent-based simulation from start to finish."""

import mesa


class Saver(mesa.Agent):
    def __init__(self, model):
        super().__init__(model)
        self.balance = self.random.randrange(100)

    def earn(self):
        self.balance += self.random.randrange(5)


class Town(mesa.Model):
    def __init__(self, population):
        super().__init__(seed=0)
        self.grid = mesa.space.MultiGrid(8, 8, torus=False)
        for number in range(population):
            self.grid.place_agent(Saver(self), divmod(number % 64, 8))

    def step(self):
        self.agents.shuffle_do("earn")


def setup():
    return 50


def step(population):
    town = Town(population)
    for _ in range(5):
        town.step()
