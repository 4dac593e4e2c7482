# needs: what it takes beyond predictions. rope: the default region of practical equivalence.
# best: the best possible value, from which errors are measured. With units, rope is a share of a yardstick.
accuracy: {title: accuracy, direction: higher, best: 1, rope: 0.01}
balanced_accuracy: {title: balanced accuracy, direction: higher, best: 1, rope: 0.01}
f1: {title: F1, direction: higher, best: 1, rope: 0.01}
g_mean: {title: G-mean, direction: higher, best: 1, rope: 0.01}
precision: {title: precision, direction: higher, best: 1, rope: 0.01}
recall: {title: recall, direction: higher, best: 1, rope: 0.01}
specificity: {title: specificity, direction: higher, best: 1, rope: 0.01}
mcc: {title: MCC, direction: higher, best: 1, rope: 0.01}
kappa: {title: kappa, direction: higher, best: 1, rope: 0.01}
roc_auc: {title: ROC AUC, direction: higher, needs: scores, best: 1, rope: 0.01}
average_precision: {title: average precision, direction: higher, needs: scores, best: 1, rope: 0.01}
log_loss: {title: log loss, direction: lower, needs: probabilities, best: 0, rope: 0.01}
brier: {title: Brier score, direction: lower, needs: probabilities, best: 0, rope: 0.005}

rmse: {title: RMSE, direction: lower, units: true, best: 0, rope: 0.01}
mse: {title: MSE, direction: lower, units: true, best: 0, rope: 0.01}
mae: {title: MAE, direction: lower, units: true, best: 0, rope: 0.01}
median_ae: {title: median absolute error, direction: lower, units: true, best: 0, rope: 0.01}
r2: {title: R², direction: higher, best: 1, rope: 0.01}
mape: {title: MAPE, direction: lower, best: 0, rope: 0.005}
smape: {title: sMAPE, direction: lower, best: 0, rope: 0.005}

ari: {title: ARI, direction: higher, best: 1, rope: 0.01}
ami: {title: AMI, direction: higher, best: 1, rope: 0.01}
matched_accuracy: {title: matched accuracy, direction: higher, best: 1, rope: 0.01}
silhouette: {title: silhouette, direction: higher, needs: features, best: 1, rope: 0.01}
davies_bouldin: {title: Davies-Bouldin index, direction: lower, needs: features, best: 0, rope: 0.02}

fit_time: {title: fit time, direction: lower, best: 0}
predict_time: {title: predict time, direction: lower, best: 0}
