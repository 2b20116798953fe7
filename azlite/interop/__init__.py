"""The faces that azlite shows to other software: a D7P server and Gymnasium environments."""
