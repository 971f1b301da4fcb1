bullpen_dependency(dep_criterion libcriterion-dev criterion/criterion.h criterion)
