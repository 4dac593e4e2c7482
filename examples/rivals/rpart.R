# Rscript rpart.R TRAIN TEST PREDICTIONS CP
given <- commandArgs(trailingOnly = TRUE)
train <- read.csv(given[1], colClasses = c(target = "factor"))
tree <- rpart::rpart(target ~ ., train, cp = as.numeric(given[4]), xval = 0)

chances <- predict(tree, read.csv(given[2]))
prediction <- colnames(chances)[max.col(chances, ties.method = "first")]
colnames(chances) <- paste0("probability[", colnames(chances), "]")
write.csv(data.frame(prediction, chances, check.names = FALSE), given[3], row.names = FALSE)
