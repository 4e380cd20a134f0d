from fidgate_ray.faces.app import main

main()
