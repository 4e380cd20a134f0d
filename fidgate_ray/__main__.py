from fidgate_ray.faces.cli.app import main

main()
