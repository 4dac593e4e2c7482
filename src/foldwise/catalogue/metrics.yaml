# needs: what a method must supply beyond labels. rope: the default region of practical equivalence.
accuracy: {title: accuracy, direction: higher, rope: 0.01}
balanced_accuracy: {title: balanced accuracy, direction: higher, rope: 0.01}
f1: {title: F1, direction: higher, rope: 0.01}
g_mean: {title: G-mean, direction: higher, rope: 0.01}
precision: {title: precision, direction: higher, rope: 0.01}
recall: {title: recall, direction: higher, rope: 0.01}
specificity: {title: specificity, direction: higher, rope: 0.01}
mcc: {title: MCC, direction: higher, rope: 0.01}
kappa: {title: kappa, direction: higher, rope: 0.01}
roc_auc: {title: ROC AUC, direction: higher, needs: scores, rope: 0.01}
average_precision: {title: average precision, direction: higher, needs: scores, rope: 0.01}
log_loss: {title: log loss, direction: lower, needs: probabilities, rope: 0.01}
brier: {title: Brier score, direction: lower, needs: probabilities, rope: 0.005}
fit_time: {title: fit time, direction: lower}
predict_time: {title: predict time, direction: lower}
