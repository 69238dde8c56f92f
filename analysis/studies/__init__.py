"""The figures of the checks that are no plain sweep: tables in, pictures out."""
