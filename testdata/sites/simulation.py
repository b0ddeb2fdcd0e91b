"""A user's package, which the tests install. It waits in the standard library."""
import os
import queue


def main():
    os.write(1, f"ready 0 {os.getpid()}\n".encode())
    queue.Queue().get()  # waits


if __name__ == "__main__":
    main()
