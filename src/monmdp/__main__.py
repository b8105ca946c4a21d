"""`python -m monmdp`."""

from monmdp.cli import main

if __name__ == "__main__":
    main()
