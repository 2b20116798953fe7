"""The experiments of Kocsis and Szepesvári, "Bandit based Monte-Carlo Planning" (ECML 2006)."""
