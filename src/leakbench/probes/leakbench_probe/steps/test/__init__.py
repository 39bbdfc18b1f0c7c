"""Each repetition of a pytest test's body is a step.

What pytest, unittest and their mocks record of a repetition is settled before the next. What the
fixtures put in place stays, with any leak into it.
"""
