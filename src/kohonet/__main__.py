from kohonet.cli import main

if __name__ == "__main__":  # Dask's worker processes import this module too
    main()
