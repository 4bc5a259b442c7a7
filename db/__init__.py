"""Tables, transactions, migrations and the base class of users' errors."""
